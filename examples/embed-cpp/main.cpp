// contacts PLUGIN [--isolate]
#include <iostream>

#include "importer.h"

int main(int argc, char **argv) {
    const bool isolate = argc == 3 && argv[2] == std::string("--isolate");
    if (argc != 2 && !isolate) {
        std::cerr << "usage: contacts PLUGIN [--isolate]\n";
        return 2;
    }
    const std::vector<Contact> contacts = {
        {1, "Alder Books", "(555) 010-4477"},
        {2, "Café Cascade", "010-3391"},
        {3, "Evergreen Labs", std::nullopt},
    };
    uint64_t done = 0;
    const auto on_progress = [&](uint64_t rows) { return done = rows, true; };

    const Imported imported = Importer{argv[1], isolate, on_progress}.run(contacts);
    for (const Contact &contact : imported.contacts)
        std::cout << contact.id << ' ' << contact.name << ": " << contact.phone.value_or("no phone") << '\n';
    for (const Problem &problem : imported.problems) std::cout << "row " << problem.row << ": " << problem.message << '\n';
    std::cout << done << " of " << contacts.size() << " rows done\n";
    if (imported.failure) std::cout << "stopped: " << *imported.failure << '\n';
    return imported.failure ? 1 : 0;
}
