from stack_pipeline.core.errors import INTERRUPTED, explain


def test_ctrl_c_during_a_librarys_import_is_still_an_interruption():
    error = ImportError("initialization failed")
    assert explain(error) == "ImportError: initialization failed"
    error.__cause__ = KeyboardInterrupt()
    assert explain(error) == INTERRUPTED
