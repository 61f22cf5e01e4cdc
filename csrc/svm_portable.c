#include "lanes_portable.h"
#include "svm_decide.h"
#include "svm_train.h"

const ktesn_svm ktesn_svm_portable = {train, decide};
