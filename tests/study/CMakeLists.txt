tensorjoule_tests(study USES study)
