"""The documentation of `Client`."""

import doctest
import inspect

from classmark.client.client import Client


def test_every_method_documents_its_parameters():
    methods = {name: method for name, method in vars(Client).items() if not name.startswith("_")}
    for name, method in (methods | {"Client": Client}).items():
        assert method.__doc__, name
        for parameter in inspect.signature(method).parameters.keys() - {"self"}:
            assert f"{parameter}: " in method.__doc__, (name, parameter)


def test_the_examples_run(service, monkeypatch):
    monkeypatch.setenv("CLASSMARK_URL", service.url)
    monkeypatch.setenv("CLASSMARK_API_KEY", service.key)
    runner = doctest.DocTestRunner()
    # They come by name, so the class's own is first, and it makes the project that the others use.
    for examples in doctest.DocTestFinder().find(Client, globs={"Client": Client, "client": service.client}):
        runner.run(examples)
    service.client.delete_project("helpdesk")
    assert (runner.failures, runner.tries > 20) == (0, True)
