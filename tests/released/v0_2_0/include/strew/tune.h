/* Choosing a GPU strategy by measurement. docs/tuning.md says more. */
#ifndef STREW_TUNE_H
#define STREW_TUNE_H

#include "formula.h"
#include "operations.h"

/* Flags of strew_tune. */
enum { STREW_TUNE_AGAIN = 1 /* measure even if there is a record, and replace it */ };

/* Times the ways to run `call` on its own inputs, and records the fastest in the cache, for later
 * calls and plans of about its size on this model of card. If there is a record already, or on the
 * CPU, it measures nothing. Softmax and backward calls get a record for each pass that has a
 * choice.
 *
 * It waits for the stream, and refuses one that is being captured. The runs write to memory of
 * their own, so the outputs keep their values and no bad index is reported. STREW_ERROR_IO means
 * that the choice could not be stored, and holds for this runtime alone.
 *
 * Unless `report` is NULL, it receives the times as text for people. Release that with free(). */
STREW_API strew_status strew_tune(strew_stream *stream, const strew_call *call, unsigned flags,
                                  char **report);

/* The same for each pass of a formula that is a bare scatter. A fused pass has nothing to tune. */
STREW_API strew_status strew_formula_tune(strew_stream *stream, const strew_formula *formula,
                                          const strew_binding *bindings,
                                          const strew_formula_options *options, unsigned flags,
                                          char **report);

#endif
