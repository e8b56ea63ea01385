tensorjoule_tests(core USES core)
