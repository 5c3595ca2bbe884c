/* The cheapest thing that a GPU can be asked to do, straight through the driver.
 * These print the cause and exit if they fail. */
#ifndef STREW_BENCHMARKS_BARE_LAUNCH_H
#define STREW_BENCHMARKS_BARE_LAUNCH_H

/* Makes device 0's primary context current, as a CUDA program would have, and loads the kernel. */
void bare_launch_prepare(void);

/* Launches an empty kernel. */
void bare_launch(void *cuda_stream);

#endif
