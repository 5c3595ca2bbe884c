"""A typed Python program."""

import numpy as np

import strew

targets = np.array([2, 0, 2, 1, 2])
sums = strew.scatter(None, targets, np.arange(1, 6), shape=(3,), reduce="sum")
print("scatter:", *sums)
print(strew.Formula.load("sparse_sgd").names)
