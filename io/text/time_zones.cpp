// The C face of cctz.

#include "io/text/time_zones.h"

#include <cctz/time_zone.h>
#include <map>
#include <string>
#include <string_view>

struct hmp_zone_rules {
    cctz::time_zone zone;
};

// cctz would also take any file's path, or "localtime", which differs from one machine to the next.
static bool is_like_zone(std::string_view name) {
    return !name.empty() && name[0] >= 'A' && name[0] <= 'Z' && name.find_first_of(".:") == std::string_view::npos;
}

const hmp_zone_rules *hmp_find_zone_rules(const char *name, size_t length) {
    static std::map<std::string, hmp_zone_rules, std::less<>> loaded;
    const std::string_view key(name, length);
    const auto known = loaded.find(key);
    if (known != loaded.end()) return &known->second;
    hmp_zone_rules rules;
    if (!is_like_zone(key) || !cctz::load_time_zone(std::string(key), &rules.zone)) return nullptr;
    return &loaded.emplace(key, rules).first->second;
}

hmp_zone_offsets hmp_offsets_at(const hmp_zone_rules *rules, int64_t local_time) {
    const auto found = rules->zone.lookup(cctz::civil_second(1970) + local_time);
    return {static_cast<int32_t>(local_time - found.pre.time_since_epoch().count()),
            static_cast<int32_t>(local_time - found.post.time_since_epoch().count())};
}
