tensorjoule_tests(plan USES plan)
