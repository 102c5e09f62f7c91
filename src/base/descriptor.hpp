// Owns a file descriptor.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>
#include <utility>

namespace railshmem {

class Descriptor {
public:
    explicit Descriptor(int number = -1) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Descriptor() {
        if (number_ >= 0) close(number_);
    }

    [[nodiscard]] int get() const { return number_; }

private:
    int number_;
};

// A closed standard descriptor would be the next that we or our libraries get, and the program's output would go there.
// What takes its place refuses reads and writes as a closed one does, and ends at an exec.
inline void reserve_standard_descriptors() {
    int number = 0;
    do {
        number = open("/", O_PATH | O_CLOEXEC);
    } while (number >= 0 && number <= STDERR_FILENO);
    if (number >= 0) close(number);
}

// 0 if the descriptor is not open.
inline std::uint64_t inode_of(int descriptor) {
    struct stat status{};
    return fstat(descriptor, &status) == 0 ? status.st_ino : 0;
}

}  // namespace railshmem
