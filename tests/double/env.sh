#!/bin/sh
# Usage: tests/double/env.sh COMMAND...
# Runs COMMAND with the test double in place of the driver, CUPTI and NVML. The build tree is
# $CUWHY_TEST_BUILD, or else the working directory. DOUBLE_PARTS chooses among the libraries.
double=${CUWHY_TEST_BUILD:-$PWD}/tests/double
if [ ! -e "$double/driver/.libs/libcuda.so.1" ]; then
    echo "$0: no test double in $double: run 'make double', and set CUWHY_TEST_BUILD" >&2
    exit 125
fi
for part in ${DOUBLE_PARTS-driver cupti nvml}; do
    LD_LIBRARY_PATH=$double/$part/.libs${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
done
export LD_LIBRARY_PATH
PATH=$double:$PATH exec "$@"
