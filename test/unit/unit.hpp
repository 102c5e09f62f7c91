// What every unit test program shares.
#pragma once

#include <check.h>

#include <cstdlib>
#include <initializer_list>

#undef fail  // an old macro of Check's, and a function of ours

inline Suite* unit_suite() {
    static Suite* const suite = suite_create("unit");
    return suite;
}

// CK_RUN_CASE=NAME runs only these. It returns a value so that a file with no main can call it.
inline bool add_tests(const char* name, std::initializer_list<const TTest*> tests) noexcept {
    TCase* cases = tcase_create(name);
    tcase_set_timeout(cases, 120);
    for (const TTest* test : tests) tcase_add_test(cases, test);
    suite_add_tcase(unit_suite(), cases);
    return true;
}

// Runs the tests, each in a process of its own, and returns the program's exit status.
inline int run_suite() {
    SRunner* runner = srunner_create(unit_suite());
    srunner_run_all(runner, CK_ENV);
    const int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

inline int run_tests(const char* name, std::initializer_list<const TTest*> tests) {
    return add_tests(name, tests), run_suite();
}
