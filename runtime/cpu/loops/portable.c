/* The loops for any processor, with the vectors that the compiler's target always has. */
#define LOOPS loops_portable
#define LOOPS_NAME "portable"
#include "runtime/cpu/loops/loops.inc"
