tensorjoule_layer(data USES formats LINKS ZLIB::ZLIB)
