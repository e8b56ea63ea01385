tensorjoule_tests(data USES data)
