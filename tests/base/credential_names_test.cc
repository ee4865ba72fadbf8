#include "base/credential_names.h"

#include <gtest/gtest.h>

namespace retake {
namespace {

TEST(CredentialNames, CountHoweverTheirWordsAreJoined) {
  for (const char* name :
       {"api_key", "X-Api-Key", "apiKey", "APIKEY", "PGPASSWORD", "client_secret", "_authToken",
        "SecretAccessKey", "spring.datasource.password", "Proxy-Authorization", "DB_PASS",
        "MYSQL_PWD", "secret_key_base", "client-key-data", "password2", "X-Amz-Security-Token"}) {
    EXPECT_TRUE(is_credential_name(name)) << name;
    EXPECT_TRUE(is_credential_variable(name)) << name;
  }
}

TEST(CredentialNames, LeaveOutNamesThatAreAboutASecret) {
  for (const char* name : {"", "7", "password_file", "token_type", "max_tokens", "nextPageToken",
                           "public_key", "SSH_AUTH_SOCK", "TOKENIZERS_PARALLELISM", "monkey",
                           "bypass", "OLDPWD", "GIT_AUTHOR_NAME", "SSH_ASKPASS", "TOKEN_URL"}) {
    EXPECT_EQ(credential_kind(name), CredentialKind::kNone) << name;
    EXPECT_FALSE(is_credential_variable(name)) << name;
  }
  EXPECT_FALSE(is_credential_variable("PWD"));
}

TEST(CredentialNames, AreWiderForVariables) {
  for (const char* name : {"STRIPE_KEY", "KEY", "GITHUB_TOKEN_RELEASE", "SECRET_SAUCE", "GH_PAT"}) {
    EXPECT_FALSE(is_credential_name(name)) << name;
    EXPECT_TRUE(is_credential_variable(name)) << name;
  }
}

TEST(CredentialNames, OfFilesLeaveOutSamples) {
  EXPECT_TRUE(is_credential_file(".env"));
  EXPECT_TRUE(is_credential_file(".env.production"));
  EXPECT_FALSE(is_credential_file(".env.example"));
  EXPECT_FALSE(is_credential_file("environment.md"));
}

}  // namespace
}  // namespace retake
