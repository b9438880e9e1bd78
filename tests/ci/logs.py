"""Output for jobs to print."""


def pytest_output(test="test_price", error="KeyError: 'vat'"):
    return f"""\
=================================== FAILURES ===================================
_________________________________ {test} _________________________________

    def {test}():
>       check()
E       {error}

tests/test_shop.py:9: {error.partition(":")[0]}
=========================== short test summary info ============================
FAILED tests/test_shop.py::{test} - {error}
========================= 1 failed, 3 passed in 0.12s ==========================
"""


PRICE = pytest_output()
PULL = pytest_output("test_pull", "RuntimeError: size differs")
PRICE_TEST = "tests/test_shop.py::test_price"
PULL_TEST = "tests/test_shop.py::test_pull"
