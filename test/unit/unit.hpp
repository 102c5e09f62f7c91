// What every unit test program shares.
#pragma once

#include <check.h>

#include <cstdlib>
#include <initializer_list>

#undef fail  // an old macro of Check's, and a function of ours

// Runs the tests, each in a process of its own, and returns the program's exit status.
inline int run_tests(const char* name, std::initializer_list<const TTest*> tests) {
    TCase* cases = tcase_create(name);
    tcase_set_timeout(cases, 120);
    for (const TTest* test : tests) tcase_add_test(cases, test);
    Suite* suite = suite_create(name);
    suite_add_tcase(suite, cases);
    SRunner* runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    const int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
