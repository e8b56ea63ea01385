tensorjoule_layer(report USES core)
