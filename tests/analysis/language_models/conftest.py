from tests.llm_studies import server  # noqa: F401
