"""The benchmark of whole training steps, at a tiny size."""

import contextlib
import importlib.util
import io
import unittest
from unittest import mock

from tests.python.frameworks_test import load


class ModelsTest(unittest.TestCase):
    def setUp(self):
        load("torch")
        self.models = load("benchmarks.models")

    def run_rows(self, *names):
        options = "--sizes full --modes eager --shrink 4000 --seconds 0 --always --models"
        with (
            mock.patch("sys.argv", ["models", *options.split(), *names]),
            contextlib.redirect_stdout(io.StringIO()) as printed,
            contextlib.redirect_stderr(io.StringIO()),
        ):
            return self.models.main(), printed.getvalue()

    def test_the_models_train_as_the_stock_ones_do(self):
        has_pyg = importlib.util.find_spec("torch_geometric")
        names = self.models.model_definitions.NAMES if has_pyg else ["recommender"]
        status, printed = self.run_rows(*names)
        self.assertEqual(status, 0, printed)
        self.assertRegex(printed, rf"geometric mean \S+ of {len(names)},")
        self.assertNotIn("| 0% |", printed)

    def test_it_goes_on_after_a_failing_row(self):
        with mock.patch.object(self.models.model_definitions, "_layer", side_effect=MemoryError):
            status, printed = self.run_rows("gcn", "recommender")
        self.assertEqual(status, 1)
        self.assertRegex(printed, r"gcn .* MemoryError \|\n\| recommender \| full \| eager \| \d")
