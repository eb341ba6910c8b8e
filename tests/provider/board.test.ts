import { expect, test } from 'vitest';
import { accessibilityFaults, button, sharedChromium, visit } from '#tests/rig/board.ts';
import { SCREENS } from '#tests/rig/chromium.ts';
import { FIRST_AGENT } from '#tests/rig/provider.ts';
import { add, deck, reference, sharedHub } from './hub.ts';

sharedHub();

const open = sharedChromium();

test("creates, answers, renames and deletes a provider's agent, and offers no terminal", async () => {
  const provider = await reference();
  const page = await open(deck);
  await visit(page, 'sessions');
  await button(page, /New session/)
    .first()
    .click();
  const dialog = page.getByRole('dialog');
  await add('acme', provider);
  await dialog.getByLabel('Machine').selectOption({ label: 'acme' });
  expect(await dialog.locator('[name=cwd], [name=engine], [name=model]').count()).toBe(0);
  await dialog.getByLabel('Name').fill('docs');
  await dialog.getByLabel('First prompt').fill('<b>ask me</b>');
  await button(dialog, 'Start').click();

  await page.getByText('<b>ask me</b>').first().waitFor();
  await page.getByLabel('Your own words').fill('main');
  expect(await accessibilityFaults(page)).toEqual([]);
  await page.setViewportSize(SCREENS.phone.viewport);
  await page.getByRole('link', { name: 'Back to the inbox' }).waitFor();
  const views = page.getByRole('navigation', { name: 'Views' });
  expect(await views.or(button(page, /^(Stop|Add to Terminals|Esc|Ctrl-C)/)).count()).toBe(0);
  await page.setViewportSize(SCREENS.desktop.viewport);
  await button(page, 'Answer').click();
  await page.getByText('You answered: main').waitFor();

  await button(page, 'Rename: docs').click();
  await dialog.getByLabel('Name').fill('manual');
  await button(dialog, 'Rename').click();
  await button(page, 'Remove: manual').click();
  await dialog.getByText('This deletes the agent and its history at acme.').waitFor();
  await button(dialog, 'Remove').click();
  await page.getByRole('heading', { name: 'acme 1 session' }).waitFor();
  await visit(page, 'fleet');
  await page.getByRole('article', { name: 'acme' }).getByText('1 agent').waitFor();
  expect((await provider.client.call('agent.list', {})).agents).toMatchObject([FIRST_AGENT]);
});
