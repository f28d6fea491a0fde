#include "sentinel/options/keyring.h"

#include <gtest/gtest.h>

namespace redoubt::sentinel {
namespace {

Keyring holding(const std::vector<std::string>& secrets) {
  Keyring keyring;
  keyring.use(secrets);
  return keyring;
}

const Login kClear{"user", std::string("pass\0\xff", 6)};

TEST(Keyring, SentinelsInNeighbouringStepsOfARotationAgree) {
  const Keyring before = holding({"old"});
  Keyring during = holding({"new", "old"});
  const Keyring after = holding({"new"});

  const Login both = during.reseal(before.reseal(kClear));
  during.settle();
  EXPECT_EQ(both.password, "");
  EXPECT_EQ(before.reseal(both), both);
  EXPECT_EQ(before.reveal(both), kClear);

  const Login last = after.reseal(both);
  EXPECT_EQ(during.reseal(last), last);
  EXPECT_EQ(after.reveal(last), kClear);
  EXPECT_EQ(before.password_of(last), std::nullopt);
}

TEST(Keyring, TheOrderOfTheTwoLinesDoesNotMatter) {
  const Login both = holding({"old", "new"}).reseal(holding({"old"}).reseal(kClear));
  EXPECT_EQ(holding({"new"}).reveal(both), kClear);
}

TEST(Keyring, ASecretThatIsSwappedOutrightChangesNothingStored) {
  Keyring keyring = holding({"old"});
  const Login stored = keyring.reseal(kClear);
  keyring.use({"a slip"});
  EXPECT_EQ(keyring.reseal(stored), stored);
}

TEST(Keyring, AnAlteredCopyIsNotRead) {
  const Keyring keyring = holding({"secret"});
  const std::string copy = keyring.reseal(kClear).sealed.at(0);
  for (std::size_t i = 0; i < copy.size(); ++i) {
    std::string altered = copy;
    altered[i] = altered[i] == '0' ? '1' : '0';
    EXPECT_EQ(keyring.password_of({.sealed = {altered, copy.substr(0, i), "not hex"}}), std::nullopt);
  }
}

TEST(Keyring, NothingIsEncryptedWhileAnOlderVoterMayRemain) {
  State state{.topology = {.format = 1, .fleet = {"fleet"}}};
  Change change = ConfigureGroup{.group = "g", .auth_pass = "pass"};
  holding({"secret"}).seal(change, state);
  EXPECT_EQ(std::get<ConfigureGroup>(change).auth_pass, "pass");
  state.topology.format = kFormatVersion;
  holding({"secret"}).seal(change, state);
  EXPECT_EQ(std::get<ConfigureGroup>(change).auth_pass, "");
}

}  // namespace
}  // namespace redoubt::sentinel
