tensorjoule_tests(report USES report)
