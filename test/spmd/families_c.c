// Every routine as C11 calls it.
#define FAMILIES c_families
#include "families.h"
