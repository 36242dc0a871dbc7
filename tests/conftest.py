def pytest_collection_modifyitems(items):
    """The installations take as long as all the rest, so they begin first."""
    items.sort(key=lambda item: item.path.name != "test_install.py")
