tensorjoule_layer(plan USES formats)
