// Every routine as C++ calls it.
#define FAMILIES cxx_families
#include "families.h"
