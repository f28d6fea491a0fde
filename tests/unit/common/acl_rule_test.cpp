#include "common/control/acl_rule.h"

#include <gtest/gtest.h>

namespace redoubt::control {
namespace {

using Texts = std::vector<std::string>;

Texts texts_of(const std::vector<AclRule>& rules) {
  Texts texts;
  for (const AclRule& rule : rules) texts.emplace_back(rule.text);
  return texts;
}

TEST(AclRule, HasAKindAndASubject) {
  using enum AclRule::Kind;
  const std::tuple<std::string_view, AclRule::Kind, std::string_view> rows[] = {
      {"", kEmpty, ""},
      {"ON", kOn, ""},
      {"resetpass", kResetPasswords, ""},
      {">Secret word", kAddPassword, "Secret word"},
      {"<", kRemovePassword, ""},
      {"~*", kAllKeys, ""},
      {"%R~*", kKeyPattern, "*"},
      {"~a~b", kKeyPattern, "a~b"},
      {"allchannels", kAllChannels, ""},
      {"&news.*", kChannelPattern, "news.*"},
      {"+@ALL", kAllCommands, ""},
      {"nocommands", kNoCommands, ""},
      {"+@read", kAllowCommand, "@read"},
      {"-client|id", kDenyCommand, "client|id"},
      {"(+get ~k)", kSelector, "+get ~k"},
      {"()", kSelector, ""},
  };
  for (const auto& [text, kind, subject] : rows) {
    const AclRule rule = parse_acl_rule(text);
    EXPECT_EQ(rule.kind, kind) << text;
    EXPECT_EQ(rule.subject, subject) << text;
    EXPECT_EQ(rule.fault, "") << text;
  }
}

TEST(AclRule, AKeyPatternReadsOrWrites) {
  const auto access = [](std::string_view text) {
    const AclRule rule = parse_acl_rule(text);
    return std::pair(rule.reads, rule.writes);
  };
  EXPECT_EQ(access("~k"), std::pair(true, true));
  EXPECT_EQ(access("%r~k"), std::pair(true, false));
  EXPECT_EQ(access("%W~k"), std::pair(false, true));
  EXPECT_EQ(access("%WR~k"), std::pair(true, true));
}

TEST(AclRule, AMalformedOneSaysWhyInRedissWords) {
  for (const std::string_view text : {"maybe", "%X~k", "%~k", "%", "~a b", "&a\tb", "+", "+select|", "(", "(+get"}) {
    EXPECT_EQ(parse_acl_rule(text).fault, "Syntax error") << text;
  }
  for (const std::string& text : {std::string("#short"), '!' + std::string(64, 'A')}) {
    EXPECT_TRUE(parse_acl_rule(text).fault.starts_with("The password hash must be exactly 64 characters")) << text;
  }
  EXPECT_TRUE(parse_acl_rule('#' + std::string(64, 'a')).check());
}

TEST(AclRule, ASelectorIsOneRuleInALineAndAmongArguments) {
  const std::vector<AclRule> line = parse_acl_rules(" on  (~(k  +get) -@all");
  ASSERT_EQ(texts_of(line), (Texts{"on", "(~(k  +get)", "-@all"}));
  EXPECT_EQ(texts_of(rules_in(line[1])), (Texts{"~(k", "+get"}));
  EXPECT_FALSE(rules_in(parse_acl_rule("(~k) +get)")).front().check());

  const std::string_view arguments[] = {"on", "(~k", "+get)"};
  EXPECT_EQ(join_acl_selectors(arguments).take(), (Texts{"on", "(~k +get)"}));
  EXPECT_EQ(join_acl_selectors(std::span(arguments).first(2)).error().message,
            "Unmatched parenthesis in acl selector starting at '(~k'.");
}

}  // namespace
}  // namespace redoubt::control
