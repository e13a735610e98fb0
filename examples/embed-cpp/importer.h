// The part of a product that passes its contacts through a customer's plugin.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

struct Contact {
    int64_t id;
    std::string name;
    std::optional<std::string> phone;
};

struct Problem {
    uint64_t row;
    std::string message;
};

struct Imported {
    std::vector<Contact> contacts;
    std::vector<Problem> problems;
    // Why the import stopped, if it did.
    std::optional<std::string> failure;
};

struct Importer {
    std::string plugin;
    // Whether the plugin runs in a process of its own, where a crash cannot harm the product.
    bool isolate = false;
    // Hears how many rows are done. It returns false to cancel.
    std::function<bool(uint64_t)> on_progress;

    // Any number of threads may call this at once.
    Imported run(const std::vector<Contact> &contacts) const;
};
