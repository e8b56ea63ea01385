tensorjoule_layer(formats USES core)
