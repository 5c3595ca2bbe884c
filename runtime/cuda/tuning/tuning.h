/* Records of the fastest way to run a class of problems on a model of card. They are entries of the
 * cache; docs/tuning.md gives the format. */
#ifndef STREW_RUNTIME_CUDA_TUNING_TUNING_H
#define STREW_RUNTIME_CUDA_TUNING_TUNING_H

#include "runtime/cuda/driver/context.h"
#include "runtime/cuda/strategies/ranking.h"

/* The recorded choice, if the ranking lets it serve and the settings force nothing. Otherwise its
 * way is NULL. A class is read from disk once, unless another takes its slot. */
struct choice tuning_find(struct cuda_device *device, const struct problem *problem,
                          const struct settings *settings, const struct ranking *ranking);

/* `line` tells people what was measured. The device keeps the choice even if this fails. */
strew_status tuning_record(struct cuda_device *device, const struct problem *problem,
                           const struct settings *settings, struct choice choice, const char *line);

#endif
