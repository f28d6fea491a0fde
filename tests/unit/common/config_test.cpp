#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>

#include "common/base/files.h"
#include "common/config/command_line.h"
#include "common/config/rewrite.h"

namespace redoubt::config {
namespace {

using Words = std::vector<std::string>;

class Config : public testing::Test {
 protected:
  Config() {
    EXPECT_NE(::mkdtemp(directory.data()), nullptr);
    settings.add({.name = "port", .value = integer(port, 0, 65535)});
    settings.add({.name = "maxmemory", .value = bytes(memory, 0, INT64_MAX)});
    settings.add({.name = "appendonly", .alias = "aof", .value = boolean(append_only)});
    settings.add({.name = "tls-key", .value = text(key)});
    settings.add({.name = "save", .value = words(save), .repeatable = true});
    settings.add({.name = "peers", .value = comma_list(peers)});
    settings.add_directive({.name = "user", .apply = [this](std::span<const std::string> given) -> Status {
                              users.emplace_back(given.begin(), given.end());
                              return {};
                            }});
    static constexpr std::string_view kIgnored[] = {"hz", "jemalloc-bg-thread"};
    settings.ignore(kIgnored);
  }
  void TearDown() override { std::filesystem::remove_all(directory); }

  std::string file(const std::string& name, std::string_view contents) const {
    const std::string path = directory + "/" + name;
    EXPECT_TRUE(replace_file(path, contents));
    return path;
  }
  Result<Loaded> load(const std::vector<std::string_view>& arguments) const {
    return load_arguments(settings, arguments);
  }
  std::string failure(const std::vector<std::string_view>& arguments) const {
    const Result<Loaded> loaded = load(arguments);
    if (loaded) return "loaded";
    const std::string& message = loaded.error().message;
    return message.starts_with(directory) ? message.substr(directory.size() + 1) : message;
  }

  std::string directory = testing::TempDir() + "config-XXXXXX";
  Settings settings;
  std::int64_t port = 6379;
  std::int64_t memory = 0;
  bool append_only = false;
  std::string key;
  Words save = {"3600", "1"};
  Words peers;
  std::vector<Words> users;
};

TEST_F(Config, ReadsAFileAsWindowsSavesIt) {
  const Result<Loaded> loaded =
      load({file("a.conf",
                 "\xef\xbb\xbfPORT 7000\r\n\r\n  # it's a note\r\nMaxMemory 2GB\r\nAOF Yes\r\n"
                 "tls-key \"a b\\n\"\r\nhz 10\r\nHZ 20\r\nuser bob on '>a b'")});
  ASSERT_TRUE(loaded) << loaded.error().message;
  EXPECT_EQ(port, 7000);
  EXPECT_EQ(memory, 2LL << 30);
  EXPECT_TRUE(append_only);
  EXPECT_EQ(key, "a b\n");
  EXPECT_EQ(users, (std::vector<Words>{{"bob", "on", ">a b"}}));
  EXPECT_EQ(loaded->ignored, Words{"hz"});
}

TEST_F(Config, FlagsOverrideTheFileAndItsIncludes) {
  file("1.inc", "port 1\nmaxmemory 1k");
  file("2.inc", "maxmemory 1kb");
  ASSERT_TRUE(load({file("a.conf", "include *.inc"), "--port", "2", "--peers=a:1,b:2"}));
  EXPECT_EQ(port, 2);
  EXPECT_EQ(memory, 1024);
  EXPECT_EQ(peers, (Words{"a:1", "b:2"}));
}

TEST_F(Config, RepeatedDirectivesAddUpUntilAnEmptyOne) {
  const std::string path = file("a.conf", "save 900 1\nsave 60 5");
  ASSERT_TRUE(load({path}));
  EXPECT_EQ(save, (Words{"900", "1", "60", "5"}));
  ASSERT_TRUE(load({path, "--save", ""}));
  EXPECT_EQ(save, Words{});
}

TEST_F(Config, ReadsYaml) {
  ASSERT_EQ(failure({file("a.yaml",
                          "port: 1\nappendonly: true\ntls:\n  key: a b\nsave: [900 1, 60 5]\npeers:\n- a:1\n- b:2\n"
                          "user:\n- ann on\n- bob off\n")}),
            "loaded");
  EXPECT_TRUE(append_only);
  EXPECT_EQ(key, "a b");
  EXPECT_EQ(save, (Words{"900", "1", "60", "5"}));
  EXPECT_EQ(peers, (Words{"a:1", "b:2"}));
  EXPECT_EQ(users, (std::vector<Words>{{"ann", "on"}, {"bob", "off"}}));
}

TEST_F(Config, ReadsEitherFormWithLoneCarriageReturns) {
  ASSERT_TRUE(load({file("a.yaml", "# Note\rport: 1\r"), "--include", file("a.conf", "# Note\rmaxmemory 2\r")}));
  EXPECT_EQ(std::tie(port, memory), std::tuple(1, 2));
}

TEST_F(Config, ErrorsNameTheFileTheLineAndTheCause) {
  EXPECT_EQ(failure({file("a.conf", "\nmaxmemroy 1")}),
            "a.conf:2: unknown directive 'maxmemroy'; did you mean 'maxmemory'?");
  EXPECT_EQ(failure({file("a.conf", "tls-key \"a")}), "a.conf:1: unbalanced quotes");
  EXPECT_EQ(failure({file("a.conf", "include a.conf")}), "a.conf:1: this file includes itself");
  EXPECT_EQ(failure({file("a.conf", "maxmemory 99999999999gb")}),
            "a.conf:1: maxmemory: argument must be a memory value");
  EXPECT_EQ(failure({file("a.yaml", "port: 1\naof: maybe")}), "a.yaml:2: aof: argument must be 'yes' or 'no'");
  EXPECT_EQ(failure({"--port", "70000"}), "command line: port: argument must be between 0 and 65535 inclusive");
  EXPECT_EQ(failure({"--port"}), "command line: port: takes one value, not 0");
}

TEST_F(Config, RewriteKeepsCommentsAndQuotesValues) {
  const std::string path = file("a.conf", "# Ports\nport 1\nhz 10\nPORT 2\naof no\n");
  port = 3;
  key = "a\nport 4";
  ASSERT_TRUE(rewrite_file(settings, path));
  ASSERT_TRUE(rewrite_file(settings, path));
  EXPECT_EQ(*read_file(path),
            "# Ports\nport 3\nhz 10\nappendonly no\n# Generated by CONFIG REWRITE\ntls-key \"a\\nport 4\"\n");
}

TEST_F(Config, RewriteOverridesIncludesInEitherForm) {
  file("more.conf", "port 1\nmaxmemory 5\nsave 9 9");
  for (const std::string& path :
       {file("a.conf", "port 2\ninclude more.conf"),
        file("a.yaml", "port: 2\nsave:\n# Often\n- 1 1\ninclude: more.conf\ntls:\n  key: x")}) {
    const auto wanted = std::tuple(3, 0, Words{"60", "1"}, std::string("# a: b"));
    std::tie(port, memory, save, key) = wanted;
    ASSERT_TRUE(rewrite_file(settings, path));
    key.clear();
    ASSERT_EQ(failure({path}), "loaded");
    EXPECT_EQ(std::tie(port, memory, save, key), wanted) << *read_file(path);
  }
}

TEST_F(Config, ReadsASecretFromAFileOrTheEnvironment) {
  ::setenv("REDOUBT_TEST_SECRET", "from-environment", 1);
  EXPECT_EQ(*read_secret("REDOUBT_TEST_SECRET", ""), "from-environment");
  EXPECT_EQ(*read_secret("REDOUBT_TEST_SECRET", file("secret", "\xef\xbb\xbf s3cret \r\n\r\n")), "s3cret");
  EXPECT_FALSE(read_secret("REDOUBT_TEST_SECRET", file("secret", "\n")));
}

}  // namespace
}  // namespace redoubt::config
