"""What all the functions share: how they take keys, and what they return."""

import inspect
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from rarediag import UserError
from rarediag.api.calling.keywords import takes
from rarediag.api.results.returned import Returned, Tables
from rarediag.commands import terminal
from rarediag.config import EstimatorsSettings, FitSettings
from rarediag.evaluation.outline import Branch
from rarediag.reports.blocks import Notes, Table, Text, Tree
from rarediag.threads import one_thread


@takes(EstimatorsSettings)
def echo(config, hook=None):
    """Returns its settings."""
    return hook or config


class Counted(Returned):
    HEADLINE = ("share", "names")

    share: float = 1 / 3
    names: tuple[str, ...] | list[str] = ()


def test_values_are_taken_as_python_writes_them():
    config = echo(env=Path("a/b.yaml"), sizes=(np.int64(7), 9), dropout=np.float32(0.5), **{"env.draw": "once"})
    assert (config.env.name, config.env.draw, config.sizes, config.dropout) == ("a/b.yaml", "once", [7, 9], 0.5)
    assert echo(sizes=np.array([3, 1])).sizes == [3, 1]
    assert echo(sizes=range(2, 4)).sizes == [2, 3]
    assert echo(env={"draw": "once"}).env.draw == "once"


def test_only_a_command_can_pass_a_hook():
    assert echo(EstimatorsSettings.of(), hook="mine") == "mine"
    with pytest.raises(UserError, match="unknown key 'hook'"):
        echo(hook="mine")
    with pytest.raises(UserError, match="key=value"):
        echo("doctors5")


def test_help_lists_the_keys():
    documented = takes(FitSettings)(lambda config: config)
    assert all(f"    {name}={field.default!r}" in documented.__doc__ for name, field in FitSettings.declared().items())
    assert echo.__doc__.startswith("Returns its settings.")
    assert inspect.signature(echo).parameters["env"].default == "doctors5"


def test_a_result_is_its_summary_with_the_rest_beside_it():
    result = Counted(names=list("abcd"), folder=Path("out"), tables=Tables(costs={"name": ["=a", "b"], "mean": [1, 2]}))
    assert result.record() == {"share": 1 / 3, "names": list("abcd")}
    assert repr(result) == str(result) == "Counted(share=0.333333, names=['a', 'b', 'c', …], folder='out')"
    assert os.fspath(result) == str(Path.cwd() / "out")
    assert pickle.loads(pickle.dumps(result)).tables.costs.to_dict("list") == {"name": ["=a", "b"], "mean": [1, 2]}
    with pytest.raises(AttributeError, match="did you mean 'costs'"):
        _ = result.tables.cost
    with pytest.raises(UserError, match="give out="):
        os.fspath(Counted())


def test_one_description_serves_the_terminal_and_a_notebook(capsys):
    root = Branch([], [], None, 1.0, [], "<u>first", chance=1.0, goes_on=0.0)
    description = [
        Notes(["<i>odd"]),
        Tree("<s>tree", root, "legend", "tree.html"),
        Text([]),
        Text(["<b>one", "two"]),
        Table("<q>title", ["", "x"], [["<a>row", "1"]]),
    ]
    terminal.tell(description)
    printed = capsys.readouterr()
    assert printed.out.startswith("<s>tree (tree.html unfolds the rest):\nstart → <u>first\n\n<b>one\ntwo\n\n<q>title")
    assert printed.err == "<i>odd\n"
    page = Counted(description=description, folder=Path("<x>"))._repr_html_()
    for tag in "uisbqax":
        assert f"&lt;{tag}&gt;" in page
        assert f"<{tag}>" not in page
    assert "one<br>two" in page


def test_matrix_products_take_one_thread_until_the_last_call_ends():
    def threads(_=None):
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    if not threads():
        pytest.skip("NumPy's library has no pool of threads")
    with threadpool_limits(2, user_api="blas"):
        assert takes(EstimatorsSettings)(threads)() == {1}
        first, second = one_thread(), one_thread()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert threads() == {1}
        second.__exit__(None, None, None)
        assert threads() == {2}
