include(Embed)
tensorjoule_layer(report USES core)
tensorjoule_embed(tj_report embedded_styles ${CMAKE_CURRENT_SOURCE_DIR}/page.css)
