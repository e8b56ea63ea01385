tensorjoule_layer(grid USES core)
