tensorjoule_layer(core LINKS fmt::fmt-header-only nlohmann_json::nlohmann_json)
