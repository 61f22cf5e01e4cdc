#include "dispatch.h"
#ifdef KTESN_X86
#include "lanes_avx2.h"
#include "svm_decide.h"
#include "svm_train.h"

const ktesn_svm ktesn_svm_avx2 = {train, decide};
#endif
