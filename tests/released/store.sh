#!/usr/bin/env bash
# usage: store.sh STREW HOST_DRIVER FOLDER
#
# Has a release's program write one of each file that strew stores, into a new FOLDER.
set -euo pipefail
strew=$(realpath "$1") driver=$(realpath "$2")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$3" && cd "$3"
export STREW_CONFIG=/dev/null STREW_CACHE_DIR=cache

"$strew" compile --arch sm_90 --exact 'gather data=f32[100,8] index=i64[50]'

# The only kernels at hand are the named strategy's, so it wins whatever the times.
host=(--device cuda --set "cuda_library=$driver" --set "nvrtc_library=$driver")
while read -r strategy problem; do
    kernels=$scratch/$RANDOM
    "$strew" explain "${host[@]}" --set "cache_dir=$kernels" --set "strategy=$strategy" "$problem"
    "$strew" tune "${host[@]}" --set "cache_read_dirs=$kernels" --set cache_only=on "$problem"
    echo "$strategy $problem" >>tuned.txt
done <<'END'
atomic scatter out=f32[25,4] index=i32[100] reduce=sum
winner scatter data=i64[300,2] index=i64[40] in-place
grouped scatter-nd data=f16[30,4,8] index=i32[50,2] reduce=max exclude-self sorted deterministic
grouped scatter out=f32[9,4] updates=f16[50,4] offsets=i32[10] source-index=i64[70] weights=f16[70] reduce=max arg count
vector gather-elements data=u8[9,7] index=i16[9,20] axis=1
END
"$strew" cache list --json | sed "s|$PWD/||" >cache.json

"$strew" explain --device cpu --set manifest_file=manifest.txt --file - <<'END'
gather data=f16[4,3]:[1,4]@2 index=i32[] fill=-inf bounds=skip
gather-elements data=c64[9,7] index=u8[5] axis-count=2 fill=1+2j padding=255
gather-nd data=bool[3,5,2] index=i16[3,4,1] batch-dims=1 bounds=wrap no-negative
scatter data=f64[2,9] index=i64[20] axis=1 reduce=prod exclude-self index-base=1 in-place
scatter out=bf16[9,4] index=i64[20] reduce=sum groups
scatter out=f32[9,4] updates=f16[50,4] offsets=i32[10] source-index=i64[70] weights=f16[70] reduce=max arg count source-bounds=clamp source-no-negative source-base=1 source-padding=0
scatter-elements data=u32[9,4] index=u16[3,4] unique
scatter-nd out=i8[9,4] index=u64[6,2] reduce=min sorted deterministic
scatter data=f32[9,4] index=i64[20] weights=f32[20] reduce=mean grad-data grad-updates grad-weights accumulate
softmax updates=f32[20,2] index=i64[20] destinations=9
log-softmax updates=f32[20,2] offsets=i64[10]
logsumexp out=f32[9] updates=f32[20] index=i64[20]
formula "out = sum(relu(x[i]), by=j)" out=f32[9,4] x=bf16[7,4] i=i64[20] j=i32[20]
formula bounds=skip deterministic "table[i] -= rate * g" table=f32[9,4] i=i64[20] rate=0.5 g=f16[20,4]
END
"$strew" explain "${host[@]}" --set "cache_dir=$scratch" --set manifest_file=manifest.txt \
    'scatter out=u32[9] index=i64[20] reduce=custom identity=0 combine="// \"#\"\nT combine(T a, T b) { return a ^ b; }"'

settings=(log=info deterministic=on check_pointers=off scratch_limit=3M strategy=grouped
    block_threads=256 wide_offsets=on cooperative_launch=off cpu_strategy=striped cpu_threads=3
    cpu_huge_pages=off cache=off 'cache_dir=/run #2' cache_read_dirs=/a:/b cache_max_bytes=1000
    cache_max_entries=7 cache_wait_ms=9 cache_only=on cuda_library=libcuda.so
    nvrtc_library=/c/libnvrtc.so 'nvrtc_options=-lineinfo -DA="b"' "template_dir=/it's"
    'dump_dir=/"d";' 'manifest_file=/e\x41')
"$strew" config "${settings[@]/#/--set=}" >settings.ini
"$strew" config "${settings[@]/#/--set=}" --json >settings.json
