// Any environment gives settings that are in range, or an Error. Each line of the input is one variable.
#include <cstdint>
#include <sstream>

#include "base/error.hpp"
#include "base/settings.hpp"

namespace {

// A line may start with one byte below 32 that stands for "NAME=", so that the fuzzer spends its time on values.
std::string spelt_out(const std::string& line) {
    static const auto known = railshmem::Settings::read(std::vector<const char*>{nullptr}.data()).variables;
    const auto first = static_cast<unsigned char>(line[0]);
    return line.empty() || first >= ' ' ? line : known[first % known.size()].name + '=' + line.substr(1);
}

bool is_seconds(double value) { return value >= 0 && value <= 1e9; }

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    std::istringstream input(std::string(data, data + size));
    std::vector<std::string> lines;
    for (std::string line; std::getline(input, line);) lines.push_back(spelt_out(line));
    std::vector<const char*> environment(lines.size() + 1);
    for (std::size_t i = 0; i < lines.size(); ++i) environment[i] = lines[i].c_str();

    try {
        const auto settings = railshmem::Settings::read(environment.data());
        if (settings.stripe_size == 0 || settings.queue_depth < 2 || !is_seconds(settings.timeout_seconds) ||
            !is_seconds(settings.stall_seconds) || settings.help().empty())
            __builtin_trap();
    } catch (const railshmem::Error& error) {
        if (std::string_view(error.what()).find("accepts") == std::string_view::npos) __builtin_trap();
    }
    return 0;
}
