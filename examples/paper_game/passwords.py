"""Django's forms that take a password, in a player's words."""

from typing import Any

from django.contrib.auth import forms as auth

from examples.paper_game.models import User


class NewPassword(auth.SetPasswordMixin):  # type: ignore[type-arg]
    """For a form that asks for a new password twice."""

    fields: dict[str, Any]
    password_fields = ("new_password1", "new_password2")

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        first, again = (self.fields[name] for name in self.password_fields)
        first.help_text, again.help_text = "At least 8 characters, and hard to guess.", ""
        again.label = f"{first.label}, again"
        first.error_messages["required"] = "Choose a password."
        again.error_messages["required"] = "Type the password again."

    def validate_password_for_user(self, user: User, password_field_name: str = "") -> None:
        """Put a weak password's faults beside it, and not beside its repeat."""
        super().validate_password_for_user(user, self.password_fields[0])


class SetPassword(NewPassword, auth.SetPasswordForm):  # type: ignore[type-arg]
    pass


class ChangePassword(NewPassword, auth.PasswordChangeForm):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["old_password"].error_messages["required"] = "Enter the password that you have now."


class SignIn(auth.AuthenticationForm):
    error_messages = {  # noqa: RUF012
        **auth.AuthenticationForm.error_messages,
        "invalid_login": "That name and password do not match. Capitals count in both.",
    }

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["username"].error_messages["required"] = "Enter your name."
        self.fields["password"].error_messages["required"] = "Enter your password."
