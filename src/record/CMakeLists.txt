tensorjoule_layer(record USES core LINKS nlohmann_json::nlohmann_json)

include(Embed)
file(GLOB results CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/results/*.json)
tensorjoule_embed(tj_record embedded_results ${results})
tensorjoule_embed(tj_record embedded_literature ${CMAKE_CURRENT_SOURCE_DIR}/literature.json)
