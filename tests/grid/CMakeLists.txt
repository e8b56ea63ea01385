tensorjoule_tests(grid USES grid)
