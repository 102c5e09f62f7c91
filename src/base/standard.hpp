// The standard headers that most files use. They are precompiled, to shorten the build.
#ifndef RAILSHMEM_STANDARD_HPP  // GCC warns of a #pragma once in the file that it precompiles
#define RAILSHMEM_STANDARD_HPP

#include <algorithm>
#include <array>
#include <atomic>
#include <bitset>
#include <condition_variable>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#endif
