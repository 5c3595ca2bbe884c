"""The binding across a fork."""

import os
import signal
import threading
import time
import unittest
import warnings

import numpy as np

import strew

TABLE, IDS = np.ones((500, 16), "f4"), np.arange(100_000) % 500


class ForkTest(unittest.TestCase):
    def fork_while_a_thread_repeats(self, call):
        def repeat():
            while not stop.is_set():
                call()

        stop, thread = threading.Event(), threading.Thread(target=repeat)
        thread.start()
        self.addCleanup(thread.join)
        self.addCleanup(stop.set)
        self.enterContext(warnings.catch_warnings(action="ignore", category=DeprecationWarning))
        for _ in range(20):
            time.sleep(0.005)
            child = os.fork()
            if child == 0:
                signal.alarm(20)
                try:
                    call()
                    strew.check()
                    os._exit(int(strew.gather(TABLE, IDS[:3]).sum()))
                finally:
                    os._exit(1)
            self.assertEqual(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), 48)

    def test_inside_a_call(self):
        self.fork_while_a_thread_repeats(lambda: strew.gather(TABLE, IDS))

    def test_inside_the_table_of_devices(self):
        self.fork_while_a_thread_repeats(strew.counters)
