#include "dispatch.h"
#ifdef KTESN_ARM
#include "lanes_neon.h"
#include "svm_decide.h"
#include "svm_train.h"

const ktesn_svm ktesn_svm_neon = {train, decide};
#endif
