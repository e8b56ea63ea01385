tensorjoule_tests(mlp USES mlp)
