/* The loops for any processor. */
#define VECTORS vectors_portable
#include "runtime/cpu/vectors/vectors.inc"
