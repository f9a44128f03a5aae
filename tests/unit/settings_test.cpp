#include "support/settings.h"

#include <gmock/gmock.h>

#include <fstream>

#include "support/sizes.h"

namespace slipway {
namespace {

using testing::HasSubstr;

Result<Settings> parse(const char* setting) {
  const std::array<const char*, 2> environment{setting, nullptr};
  return parse_settings(environment.data());
}

TEST(Sizes, MeanTheSameHoweverTheyAreTyped) {
  for (const char* text : {"67108864", "64M", "64m", "64 MiB", " 64mb ", "65536K", "0.0625G"})
    EXPECT_EQ(parse_size(text), 64 * mib) << text;
}

TEST(Sizes, RefuseNonsenseAndOverflow) {
  for (const char* text : {"", "M", "-1", "12 apples", "1e400", "nan", "99999999999T"})
    EXPECT_EQ(parse_size(text), std::nullopt) << text;
}

TEST(Settings, IgnoreCaseAndSpaces) {
  EXPECT_EQ(parse("OMP_TARGET_OFFLOAD= Mandatory ")->offload, OffloadPolicy::mandatory);
  EXPECT_EQ(parse("LIBOMPTARGET_HEAP_SIZE=6 gib")->heap_bytes, 6 * gib);
  EXPECT_EQ(parse("LIBOMPTARGET_INFO=0X30")->info, 0x30U);
}

TEST(Settings, KeepTheCaseOfAFileName) {
  EXPECT_EQ(parse("LIBOMPTARGET_PROFILE= My Trace.json ")->trace_file, "My Trace.json");
}

TEST(Settings, AreInTheManualWithTheirDefaults) {
  std::ifstream page(SLIPWAY_SOURCE_DIR "/docs/settings.md");
  std::vector<std::string> documented;
  for (std::string line; std::getline(page, line) && !line.starts_with("## ");)
    if (line.starts_with("| `")) documented.push_back(line.substr(0, line.find('|', line.find('|', 1) + 1)));
  std::vector<std::string> known;
  for (const Setting& setting : settings_table())
    known.push_back("| `" + std::string(setting.name) + "` | " + std::string(setting.by_default) + " ");
  EXPECT_EQ(documented, known);
}

TEST(Settings, CountAnEmptyValueAsUnset) {
  EXPECT_EQ(parse("LIBOMPTARGET_STACK_SIZE=")->stack_bytes, std::nullopt);
}

TEST(Settings, NameTheVariableThatIsBad) {
  for (const Setting& setting : settings_table()) {
    if (setting.name == "LIBOMPTARGET_PROFILE") continue;  // Any text can name a file.
    const auto result = parse((std::string(setting.name) + "=plenty").c_str());
    ASSERT_FALSE(result) << setting.name;
    EXPECT_THAT(result.error().cause, HasSubstr(setting.name));
    EXPECT_THAT(result.error().remedy, HasSubstr(setting.accepts));
  }
}

TEST(Settings, SuggestTheRightSpelling) {
  const auto result = parse("SLIPWAY_VIRTUAL_SED=1");
  ASSERT_FALSE(result);
  EXPECT_THAT(result.error().cause + result.error().remedy, HasSubstr("SLIPWAY_VIRTUAL_SEED"));
}

}  // namespace
}  // namespace slipway
