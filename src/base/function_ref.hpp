// A function that the caller owns, for a parameter of a function that need not be a template.
#pragma once

namespace railshmem {

template <class Result>
class FunctionRef {
public:
    template <class Function>
    FunctionRef(const Function& function)  // NOLINT(google-explicit-constructor)
        : function_(&function), call_([](const void* it) -> Result { return (*static_cast<const Function*>(it))(); }) {}

    Result operator()() const { return call_(function_); }

private:
    const void* function_;
    Result (*call_)(const void*);
};

}  // namespace railshmem
