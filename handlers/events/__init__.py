"""Webhook events."""
