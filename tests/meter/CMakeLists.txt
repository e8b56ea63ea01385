tensorjoule_tests(meter USES meter)
