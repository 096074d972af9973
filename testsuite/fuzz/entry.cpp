#include "fuzz/target.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    ledger::fuzz::fuzz({reinterpret_cast<const char*>(data), size});
    return 0;
}
